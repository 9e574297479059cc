package schedule

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/engine/guard"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
)

// allowances widens policies by who else may write: an owner's own accounts, and known injectors.
type allowances struct {
	// accounts are those that exist once. They may write any of the owner's objects.
	accounts []v1alpha1.Subject
	widened  map[widening]*model.Policy
}

type widening struct {
	policy *model.Policy
	by     string
}

func isOwnAccounts(subject v1alpha1.Subject) bool {
	return subject.Kind == v1alpha1.OwnServiceAccounts && subject.Name == ""
}

// allow changes the policies of one part's objects. The once part must come first.
// An account that is repeated for each namespace may write only in its own.
func (a *allowances) allow(objects []model.Object, isOnce bool) {
	if isOnce {
		a.accounts = nil
	}
	var neighbours map[string][]v1alpha1.Subject
	for _, object := range objects {
		switch {
		case object.GroupKind != builtin.ServiceAccount || object.Manifest == nil:
		case isOnce && !object.PerNamespace:
			a.accounts = append(a.accounts, v1alpha1.Subject{Kind: object.Kind, Namespace: v1alpha1.DNSLabel(object.Namespace), Name: object.Name})
		case neighbours == nil:
			neighbours = map[string][]v1alpha1.Subject{object.Namespace: {guard.Neighbour(object.Name)}}
		default:
			neighbours[object.Namespace] = append(neighbours[object.Namespace], guard.Neighbour(object.Name))
		}
	}
	for i, object := range objects {
		if object.Manifest != nil {
			objects[i].Policy = a.widen(object, neighbours[object.Namespace])
		}
	}
}

func (a *allowances) widen(object model.Object, neighbours []v1alpha1.Subject) *model.Policy {
	injected, hasOwn := builtin.Injected(object.GroupKind, object.Manifest.Content), slices.ContainsFunc(object.Policy.Exempt, isOwnAccounts)
	if len(injected) == 0 && !hasOwn {
		return object.Policy
	}
	key := widening{object.Policy, fmt.Sprint(injected, neighbours)}
	if a.widened[key] == nil {
		policy := *object.Policy
		if policy.Ignore = slices.Concat(policy.Ignore, injected); hasOwn {
			policy.Exempt = slices.DeleteFunc(slices.Concat(policy.Exempt, a.accounts, neighbours), isOwnAccounts)
			slices.SortFunc(policy.Exempt, func(a, b v1alpha1.Subject) int {
				return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
			})
			policy.Exempt = slices.Compact(policy.Exempt)
		}
		a.widened[key] = &policy
	}
	return a.widened[key]
}
