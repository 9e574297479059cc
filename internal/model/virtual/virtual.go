package virtual

import (
	"path"
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenure/tenure/internal/model/marks"
)

// The marks on the hub's copies. Their prefix is one that nothing inside a virtual cluster can choose.
const (
	Prefix = "virtual.tenure.dev/"
	// ClusterLabel holds the namespace of the control plane. RetainedLabel takes its place on a claim that outlives the cluster.
	ClusterLabel, RetainedLabel = Prefix + "cluster", Prefix + "retained-from"
	NamespaceLabel              = Prefix + "namespace"
	// NameAnnotation and UIDAnnotation are the original's.
	NameAnnotation, UIDAnnotation = Prefix + "name", Prefix + "uid"
	// DataAnnotation is the UID of the virtual kube-system, which tells a cluster that lost its data from one that deleted an object.
	DataAnnotation = Prefix + "data"
	// AddressAnnotation is a Service's address inside, and SubdomainAnnotation a pod's subdomain.
	AddressAnnotation, SubdomainAnnotation = Prefix + "address", Prefix + "subdomain"
	// ImagesAnnotation is a hash of the images that were asked for, which the hub's admission may rewrite.
	ImagesAnnotation = Prefix + "images"
	// RenewAnnotation is when the tokens in a Secret are made again.
	RenewAnnotation = Prefix + "renew"
)

// SyncerAccount is the ServiceAccount of a syncer, in the namespace of its control plane.
const SyncerAccount = "syncer"

// DNSPort is the one on which a cluster's name server listens.
const DNSPort = 5353

// The hash makes a name unique, and what comes before it is only for people.
const hashLength, readableLength = 20, 42

// Cluster is the namespace of a control plane, which is unique on the hub.
type Cluster string

// Name returns the name of an object's copy. It suits every kind, Services too.
func (c Cluster) Name(namespace, name string) string {
	return c.unique(name+"-"+namespace, namespace, name)
}

// LabelKey returns a key that no selector of the hub's, or of another virtual cluster's, has.
func (c Cluster) LabelKey(key string) string { return Prefix + c.unique(path.Base(key), "label", key) }

// FieldKey returns the annotation that holds a value for the downward API.
func (c Cluster) FieldKey(field string) string { return Prefix + c.unique(field, "field", field) }

// Account is the ServiceAccount that its pods have on the hub. It has no rights, and no pod gets its token.
func (c Cluster) Account() string { return string(c) }

// Selector selects the cluster's copies.
func (c Cluster) Selector() string { return ClusterLabel + "=" + string(c) }

var notInLabel = regexp.MustCompile(`[^a-z0-9]+`)

func (c Cluster) unique(readable, scope, name string) string {
	readable = strings.Trim(notInLabel.ReplaceAllString(readable, "-"), "-")
	if readable == "" || readable[0] < 'a' {
		readable = "v" + readable
	}
	hash := marks.Hash([]byte(string(c) + "\x00" + scope + "\x00" + name))
	return strings.TrimSuffix(readable[:min(len(readable), readableLength)], "-") + "-" + hash[:hashLength]
}

// Original returns the name inside of a copy.
func Original(copied metav1.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: copied.GetLabels()[NamespaceLabel], Name: copied.GetAnnotations()[NameAnnotation]}
}

// HasCopy is false for an object that only carries a copy's labels, as an operator's children may.
func (c Cluster) HasCopy(object metav1.Object) bool {
	original := Original(object)
	return object.GetLabels()[ClusterLabel] == string(c) && object.GetName() == c.Name(original.Namespace, original.Name)
}
