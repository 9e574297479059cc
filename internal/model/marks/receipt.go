package marks

import (
	"regexp"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A receipt is a manager entry that a release leaves behind, named released-<hash>-<generation>. The hash is of the
// owner and the object's UID. It holds only the object's name, so no other tool ever conflicts with it.
const receiptPrefix = "released-"

func receiptStart(ownerID string, object metav1.Object) string {
	return receiptPrefix + Hash([]byte(ownerID + string(object.GetUID())))[:16] + "-"
}

// Receipt lets an owner take back an object that it is about to release.
func Receipt(ownerID string, object metav1.Object, apiVersion string) metav1.ManagedFieldsEntry {
	return metav1.ManagedFieldsEntry{
		Manager: receiptStart(ownerID, object) + strconv.FormatInt(object.GetGeneration(), 10), Operation: metav1.ManagedFieldsOperationApply,
		APIVersion: apiVersion, FieldsType: "FieldsV1", FieldsV1: metav1.NewFieldsV1(`{"f:metadata":{"f:name":{}}}`),
	}
}

// IsReceipt reports whether an entry is one.
func IsReceipt(entry metav1.ManagedFieldsEntry) bool { return receipt.MatchString(entry.Manager) }

var receipt = regexp.MustCompile(`^` + receiptPrefix + `[0-9a-f]{16}-\d+$`)

// ReleasedBy reports whether the owner released this very object, and whether its generation shows that it has not changed since.
func ReleasedBy(ownerID string, object metav1.Object) (released, unchanged bool) {
	for _, entry := range object.GetManagedFields() {
		if generation, found := strings.CutPrefix(entry.Manager, receiptStart(ownerID, object)); found {
			return true, generation != "0" && generation == strconv.FormatInt(object.GetGeneration(), 10)
		}
	}
	return false, false
}
