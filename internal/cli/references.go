package cli

import (
	"fmt"
	"strings"

	"k8s.io/cli-runtime/pkg/genericclioptions"

	overview "github.com/tenure/tenure/internal/cli/status"
	"github.com/tenure/tenure/internal/operator/catalog"
)

// parseOwner reads KIND/NAME.
func parseOwner(reference string) (catalog.Kind, string, error) {
	kindName, name, _ := strings.Cut(reference, "/")
	kind, known := catalog.Find(kindName)
	if !known || !kind.IsOwner() || name == "" {
		var kinds []string
		for _, kind := range catalog.Owners() {
			kinds = append(kinds, kind.Singular)
		}
		return kind, "", fmt.Errorf("%q is not an owner: write KIND/NAME with one of %s; for other objects, use tenure who",
			reference, strings.Join(kinds, ", "))
	}
	return kind, name, nil
}

func scopeOf(kube genericclioptions.RESTClientGetter) (overview.Scope, error) {
	namespace, given, err := kube.ToRawKubeConfigLoader().Namespace()
	return overview.Scope{Namespace: namespace, Only: given}, err
}
