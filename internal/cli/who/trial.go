package who

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/go-openapi/jsonpointer"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"

	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/shape"
)

// The answers.
const Yes, No, Unknown = "yes", "no", "unknown"

// Verdict is the server's answer to a dry run.
type Verdict struct {
	Answer string `json:"answer"`
	Why    string `json:"why,omitempty"`
}

var (
	lockName     = regexp.MustCompile(`FieldLock/[-a-z0-9.]*[a-z0-9]`)
	trialOptions = &metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}, FieldManager: "tenure-who"}
)

// trial sends dry runs about one object.
type trial struct {
	client client.Objects
	kind   *shape.Kind
	object *unstructured.Unstructured
}

func (t trial) request(method string, options runtime.Object) *rest.Request {
	return t.client.Request(method, t.object.GetNamespace(), t.object.GetName(), options)
}

func (t trial) deletion(ctx context.Context) (Verdict, error) {
	return judge(t.request(http.MethodDelete, &metav1.DeleteOptions{DryRun: trialOptions.DryRun}).Do(ctx))
}

func (t trial) newLabel(ctx context.Context) (Verdict, error) {
	return judge(t.request(http.MethodPatch, trialOptions).SetHeader("Content-Type", string(types.MergePatchType)).
		Body([]byte(`{"metadata": {"labels": {"tenure-who": "trial"}}}`)).Do(ctx))
}

// change tries other values, and then removal, until the server finds one valid: it validates before it admits.
func (t trial) change(ctx context.Context, field Field) (verdict Verdict, err error) {
	operations := []map[string]any{}
	for _, value := range t.otherValues(field.value) {
		operations = append(operations, map[string]any{"op": "replace", "path": field.pointer, "value": value})
	}
	for _, operation := range append(operations, map[string]any{"op": "remove", "path": field.pointer}) {
		patch, _ := json.Marshal([]any{operation}) // The values came from JSON.
		result := t.request(http.MethodPatch, trialOptions).SetHeader("Content-Type", string(types.JSONPatchType)).Body(patch).Do(ctx)
		if verdict, err = judge(result); err != nil || verdict.Answer == No || verdict.Answer == Yes && tookEffect(result, field) {
			return verdict, err
		}
	}
	return Verdict{Unknown, "the server took no trial value"}, nil
}

// tookEffect is false if the server put the old value back, as it does with defaults.
func tookEffect(result rest.Result, field Field) bool {
	var stored any
	body, _ := result.Raw()
	pointer, err := jsonpointer.New(field.pointer)
	if errors.Join(err, json.Unmarshal(body, &stored)) != nil {
		return false
	}
	value, _, _ := pointer.Get(stored)
	return !equality.Semantic.DeepEqual(value, field.value)
}

func (t trial) otherValues(value any) (others []any) {
	switch typed := value.(type) {
	case bool:
		return []any{!typed}
	case int64:
		return []any{typed + 1, typed - 1}
	case float64:
		return []any{typed + 1}
	case string:
		// The second suits a quantity, and the last a field of bytes.
		return []any{typed + "1", "1" + typed, base64.StdEncoding.EncodeToString([]byte("trial" + typed))}
	case []any:
		if len(typed) > 0 {
			for _, first := range t.otherValues(typed[0]) {
				others = append(others, append([]any{first}, typed[1:]...))
			}
			others = append(others, typed[1:])
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(typed)) {
			for _, field := range t.otherValues(typed[name]) {
				other := maps.Clone(typed)
				other[name], others = field, append(others, other)
			}
		}
	}
	return others[:min(len(others), 6)]
}

// judge never passes on the server's text, which may quote a Secret.
func judge(result rest.Result) (Verdict, error) {
	err := result.Error()
	text := fmt.Sprint(err, result.Warnings())
	_, answered := errors.AsType[*apierrors.StatusError](err)
	switch lock, by := lockName.FindString(text), client.AdmissionName(text); {
	case err == nil && strings.Contains(text, "Tenure will undo"):
		return Verdict{Yes, "but Tenure undoes a change to what is declared"}, nil
	case err == nil && lock != "":
		return Verdict{Yes, "with a warning from " + lock}, nil
	case err == nil:
		return Verdict{Answer: Yes}, nil
	case !answered:
		return Verdict{}, err
	case client.LacksRights(err):
		return Verdict{No, "RBAC"}, nil
	case strings.Contains(text, " is managed by "):
		return Verdict{No, "the guard"}, nil
	case lock != "" || by != "":
		return Verdict{No, cmp.Or(lock, by)}, nil
	case len(builtin.ImmutableFields(err)) > 0:
		return Verdict{No, "immutable"}, nil
	case apierrors.IsForbidden(err):
		return Verdict{No, "admission"}, nil
	}
	return Verdict{Unknown, "the server refused the trial"}, nil
}
