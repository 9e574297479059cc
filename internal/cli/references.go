package cli

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/cli-runtime/pkg/genericclioptions"

	overview "github.com/tenure/tenure/internal/cli/status"
	"github.com/tenure/tenure/internal/operator/catalog"
)

// parseOwner reads KIND/NAME. It asks the hub only if that is none of Tenure's own owners.
func parseOwner(ctx context.Context, kube genericclioptions.RESTClientGetter, reference string) (catalog.Kind, string, error) {
	kindName, name, _ := strings.Cut(reference, "/")
	kinds := catalog.Owners()
	if own, isTenures := catalog.Find(kindName); !isTenures || !own.IsOwner() || name == "" {
		kinds = ownerKinds(ctx, kube)
	}
	var all, fitting []string
	var found catalog.Kind
	for _, kind := range kinds {
		if all = append(all, kind.Singular); kind.IsCalled(kindName) {
			found, fitting = kind, append(fitting, strings.ToLower(kind.OwnerKind()))
		}
	}
	switch {
	case len(fitting) == 0 || name == "":
		return found, "", fmt.Errorf("%q is not an owner: write KIND/NAME with one of %s; for other objects, use tenure who",
			reference, strings.Join(all, ", "))
	case len(fitting) > 1:
		return found, "", fmt.Errorf("%q could be more than one kind: write %s", kindName, strings.Join(fitting, " or "))
	}
	return found, name, nil
}

// ownerKinds has only Tenure's own if the hub cannot be asked.
func ownerKinds(ctx context.Context, kube genericclioptions.RESTClientGetter) []catalog.Kind {
	if hub, _, err := connect(ctx, kube); err == nil {
		if kinds, err := catalog.OwnersOn(ctx, hub); err == nil {
			return kinds
		}
	}
	return catalog.Owners()
}

func scopeOf(kube genericclioptions.RESTClientGetter) (overview.Scope, error) {
	namespace, given, err := kube.ToRawKubeConfigLoader().Namespace()
	return overview.Scope{Namespace: namespace, Only: given}, err
}
