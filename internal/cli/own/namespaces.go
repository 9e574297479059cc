package own

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	authorization "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cli/terminal"
	"github.com/tenure/tenure/internal/cluster/client"
)

// Namespace is one of a tenant's.
type Namespace struct {
	Name   string `json:"name"`
	Tenant string `json:"tenant"`
	Status string `json:"status"`
	// Share and Used are set under a quota, for whoever may read that.
	Share    corev1.ResourceList `json:"share,omitempty"`
	Used     corev1.ResourceList `json:"used,omitempty"`
	Reserved string              `json:"reserved,omitempty"`
	labels   map[string]string
}

// Named returns the names that the caller's cluster-wide rules give a verb on. Owners can list none of these kinds.
func Named(ctx context.Context, cluster *client.Connection, group, resource, verb string) ([]string, error) {
	review, err := cluster.Typed.AuthorizationV1().SelfSubjectRulesReviews().Create(ctx,
		&authorization.SelfSubjectRulesReview{Spec: authorization.SelfSubjectRulesReviewSpec{Namespace: v1alpha1.SystemNamespace}}, metav1.CreateOptions{})
	if err != nil {
		return nil, err
	}
	names := sets.New[string]()
	for _, rule := range review.Status.ResourceRules {
		if slices.Contains(rule.APIGroups, group) && slices.Contains(rule.Resources, resource) && slices.Contains(rule.Verbs, verb) {
			names.Insert(rule.ResourceNames...)
		}
	}
	return sets.List(names), nil
}

// Namespaces returns those of the caller's tenants, or of all tenants for whoever may list namespaces.
func Namespaces(ctx context.Context, cluster *client.Connection) ([]Namespace, error) {
	all, err := cluster.Typed.CoreV1().Namespaces().List(ctx, metav1.ListOptions{LabelSelector: v1alpha1.TenantLabel})
	if apierrors.IsForbidden(err) {
		all, err = namedNamespaces(ctx, cluster)
	}
	if err != nil {
		return nil, err
	}
	found := []Namespace{}
	for _, namespace := range all.Items {
		if tenant := v1alpha1.TenantOf(namespace.Name, namespace.Labels); tenant != "" {
			found = append(found, Namespace{
				Name: namespace.Name, Tenant: tenant, Status: string(namespace.Status.Phase), Reserved: namespace.Annotations[v1alpha1.ReserveAnnotation],
				labels: namespace.Labels,
			})
		}
	}
	return found, nil
}

func namedNamespaces(ctx context.Context, cluster *client.Connection) (*corev1.NamespaceList, error) {
	names, err := Named(ctx, cluster, "", "namespaces", "watch")
	all := &corev1.NamespaceList{}
	for _, name := range names {
		if namespace, err := cluster.Typed.CoreV1().Namespaces().Get(ctx, name, metav1.GetOptions{}); err == nil {
			all.Items = append(all.Items, *namespace)
		} else if !apierrors.IsNotFound(err) {
			return nil, err
		}
	}
	return all, err
}

// AddShares fills in those that exist and that the caller may read.
func AddShares(ctx context.Context, cluster *client.Connection, namespaces []Namespace) error {
	for i, namespace := range namespaces {
		share, err := cluster.Typed.CoreV1().ResourceQuotas(namespace.Name).Get(ctx, v1alpha1.ShareName, metav1.GetOptions{})
		if err == nil {
			namespaces[i].Share, namespaces[i].Used = share.Status.Hard, share.Status.Used
		} else if !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
			return err
		}
	}
	return nil
}

// usage is as in "pods 3/10, requests.cpu 1/4".
func usage(used, limits corev1.ResourceList) string {
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(limits)) {
		parts = append(parts, fmt.Sprintf("%s %s/%s", key, used.Name(key, resource.DecimalSI), limits.Name(key, resource.DecimalSI)))
	}
	return cmp.Or(strings.Join(parts, ", "), "-")
}

// PrintNamespaces writes a table.
func PrintNamespaces(out *terminal.Printer, indent string, namespaces []Namespace) {
	if len(namespaces) == 0 {
		out.Line(indent, terminal.Plain, "You own no namespace on this cluster.")
		return
	}
	rows := [][]string{{"NAMESPACE", "TENANT", "STATUS", "USED/SHARE", "RESERVED"}}
	for _, n := range namespaces {
		rows = append(rows, []string{n.Name, n.Tenant, n.Status, usage(n.Used, n.Share), cmp.Or(n.Reserved, "-")})
	}
	out.Table(indent, rows, terminal.BoldHeader)
}
