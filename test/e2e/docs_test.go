package e2e

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/operator/catalog"
	"github.com/tenure/tenure/internal/source/manifests"
)

var yamlBlock = regexp.MustCompile("(?ms)^```yaml\n(.*?)^```")

// chartHost is replaced, so that nothing is fetched from another machine.
var chartHost = regexp.MustCompile(`(repository: \w+://)[^/\s]+`)

// standIn lets the server take another project's kind, whose fields it cannot check.
const standIn = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[2]ss.%[3]s}, spec: {group: %[3]s, scope: Namespaced,
  names: {kind: %[1]s, plural: %[2]ss}, versions: [{name: %[4]s, served: true, storage: true,
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`

// A block with no kind is part of a Placement. Tenure must find nothing invalid in any of them.
func TestEveryExampleInTheDocsApplies(t *testing.T) {
	s := private(t)
	s.startTenure("--image=unused")
	pages, err := filepath.Glob("../../docs/*.md")
	s.must(err)
	applied, nowhere := 0, freeAddress(s)
	for _, page := range append(pages, "../../README.md", "../../CONTRIBUTING.md") {
		for _, block := range yamlBlock.FindAllStringSubmatch(string(s.read(page)), -1) {
			applied++
			s.run(fmt.Sprint(filepath.Base(page), " ", applied), func(s *scene) {
				text := chartHost.ReplaceAllString(block[1], "${1}"+nowhere)
				if !strings.Contains("\n"+text, "\nkind: ") {
					text = fmt.Sprintf("apiVersion: tenure.dev/v1alpha1\nkind: Placement\nmetadata: {name: part-%d}\n%s", applied, text)
				}
				documents, err := (&manifests.Reader{}).Decode(page, strings.NewReader(text))
				s.must(err)
				for _, document := range documents {
					s.applyExample(&document.Unstructured, text)
				}
			})
		}
	}
	if applied < 15 {
		s.Errorf("only %d examples were found", applied)
	}
}

func (s *scene) applyExample(object *unstructured.Unstructured, text string) {
	kind := object.GroupVersionKind()
	if namespace := object.GetNamespace(); namespace != "" {
		s.must(client.IgnoreAlreadyExists(s.tryCreate(`{apiVersion: v1, kind: Namespace, metadata: {name: ` + namespace + `}}`)))
	}
	if _, err := s.client.RESTMapper().RESTMapping(kind.GroupKind()); err != nil && kind.Group != v1alpha1.Group {
		s.apply(fmt.Sprintf(standIn, kind.Kind, strings.ToLower(kind.Kind), kind.Group, kind.Version))
	}
	if strings.Contains(text, "\nstatus:\n") {
		var example v1alpha1.Placement
		s.must(yaml.UnmarshalStrict([]byte(text), &example))
		s.must(s.client.Create(s.Context(),
			s.parse(`{apiVersion: tenure.dev/v1alpha1, kind: Placement, metadata: {name: ` + example.Name +
				`, labels: {tenure.dev/shard: none}}, spec: {}}`)[0]))
		encoded, err := json.Marshal(map[string]any{"status": example.Status})
		s.must(err)
		s.must(s.client.Status().Patch(s.Context(), object, client.RawPatch(types.MergePatchType, encoded)))
		return
	}
	s.eventually(func() error {
		return s.client.Apply(s.Context(), client.ApplyConfigurationFromUnstructured(object), client.ForceOwnership)
	})
	if own, _ := catalog.Find(kind.Kind); kind.Group == v1alpha1.Group && own.IsOwner() {
		reference := own.Plural + ".tenure.dev " + strings.TrimPrefix(object.GetNamespace()+"/"+object.GetName(), "/")
		s.awaitStatus(reference, func(status *v1alpha1.OwnerStatus) bool {
			return !slices.ContainsFunc(status.Problems, func(problem v1alpha1.Problem) bool { return problem.Reason == v1alpha1.ReasonInvalid }) &&
				(kind.Kind == "VirtualCluster" || meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady).Reason != "Progressing")
		})
	}
}
