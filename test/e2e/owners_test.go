package e2e

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/yaml"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/test/harness"
)

const (
	thePlacement = "placements.tenure.dev @"
	ownerLabel   = `metadata.labels["tenure.dev/owner"]`
	guardLabel   = `metadata.labels["tenure.dev/guard"]`
	ownerRef     = `metadata.annotations["tenure.dev/owner-ref"]`
	origin       = `metadata.annotations["tenure.dev/origin"]`
)

// configMap is a manifest in flow style.
func configMap(name, data string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: "%s"}, data: {%s}}`, name, data)
}

func secret(name, rest string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: "%s"}, %s}`, name, rest)
}

// deployment takes more fields for its spec and for its container.
func deployment(name, spec, container string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: "%[1]s"}, spec: {selector: {matchLabels: {app: "%[1]s"}},
  template: {metadata: {labels: {app: "%[1]s"}}, spec: {containers: [{name: app, %[3]s}]}}, %[2]s}}`, name, spec, container)
}

// in gives a manifest in flow style the namespace @-NAME.
func in(namespace, manifest string) string {
	return strings.Replace(manifest, "metadata: {", `metadata: {namespace: "@-`+namespace+`", `, 1)
}

func objects(manifests ...string) string { return "objects: [" + strings.Join(manifests, ", ") + "]" }

func placement(name string, fields ...string) string {
	if !slices.ContainsFunc(fields, func(field string) bool { return strings.HasPrefix(field, "targets:") }) {
		fields = append(fields, `targets: {namespaces: {selector: {matchLabels: {test: "@"}}}}`)
	}
	return fmt.Sprintf(`{apiVersion: tenure.dev/v1alpha1, kind: Placement, metadata: {name: "%s"}, spec: {%s}}`, name, strings.Join(fields, ", "))
}

// declare applies the test's Placement. Unless the fields say otherwise it targets the test's namespaces.
func (s *scene) declare(fields ...string) {
	s.Helper()
	s.apply(placement("@", fields...))
}

// place declares and waits for Ready.
func (s *scene) place(fields ...string) *v1alpha1.OwnerStatus {
	s.Helper()
	s.declare(fields...)
	return s.ready(thePlacement)
}

// awaitStatus waits for a status of the current generation, and holds every status that it sees to the contract.
func (s *scene) awaitStatus(reference string, accept func(*v1alpha1.OwnerStatus) bool) *v1alpha1.OwnerStatus {
	s.Helper()
	var current *v1alpha1.OwnerStatus
	s.eventually(func() error {
		object := s.find(reference)
		if object == nil {
			return fmt.Errorf("%s does not exist", reference)
		}
		current = &v1alpha1.OwnerStatus{}
		fields, _, _ := unstructured.NestedMap(object.Object, "status")
		s.must(runtime.DefaultUnstructuredConverter.FromUnstructured(fields, current))
		text, err := yaml.Marshal(fields)
		s.must(err)
		verdict, err := status.Compute(object)
		s.must(err)
		upToDate := current.ObservedGeneration == object.GetGeneration()
		if isReady := upToDate && isTrue(current, v1alpha1.ConditionReady); leaks(string(text)) || isReady != (verdict.Status == status.CurrentStatus) {
			s.Fatalf("the status leaks a Secret, or kstatus reads it as %s:\n%s", verdict.Status, text)
		}
		if !upToDate || !accept(current) {
			return fmt.Errorf("generation %d has the status\n%s", object.GetGeneration(), text)
		}
		return nil
	})
	return current
}

func isTrue(status *v1alpha1.OwnerStatus, condition string) bool {
	return meta.IsStatusConditionTrue(status.Conditions, condition)
}

func readyMessage(status *v1alpha1.OwnerStatus) string {
	return meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady).Message
}

func (s *scene) ready(reference string) *v1alpha1.OwnerStatus {
	s.Helper()
	return s.awaitStatus(reference, func(status *v1alpha1.OwnerStatus) bool { return isTrue(status, v1alpha1.ConditionReady) })
}

// problemsOf waits until work has ended with exactly these reasons, in status's order.
func (s *scene) problemsOf(reference string, reasons ...v1alpha1.Reason) []v1alpha1.Problem {
	s.Helper()
	return s.awaitStatus(reference, func(status *v1alpha1.OwnerStatus) bool {
		return meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady).Reason != "Progressing" &&
			slices.EqualFunc(status.Problems, reasons, func(p v1alpha1.Problem, reason v1alpha1.Reason) bool { return p.Reason == reason })
	}).Problems
}

func (s *scene) problems(reasons ...v1alpha1.Reason) []v1alpha1.Problem {
	s.Helper()
	return s.problemsOf(thePlacement, reasons...)
}

func (s *scene) problem(reason v1alpha1.Reason) v1alpha1.Problem {
	s.Helper()
	return s.problems(reason)[0]
}

// diffs prints each as path:want>have, with - for an absent value.
func diffs(problem v1alpha1.Problem) string {
	show := func(value *string) string {
		if value == nil {
			return "-"
		}
		return *value
	}
	var texts []string
	for _, diff := range problem.Diffs {
		texts = append(texts, diff.Path+":"+show(diff.Want)+">"+show(diff.Have))
	}
	return strings.Join(texts, " ")
}

func (s *scene) expectDiffs(problem v1alpha1.Problem, want string) {
	s.Helper()
	if diffs(problem) != want {
		s.Errorf("the diffs are %q, want %q", diffs(problem), want)
	}
}

// requests returns what Tenure has asked about the test's own objects and namespaces.
func (s *scene) requests(accept func(harness.Request) bool) []harness.Request {
	s.Helper()
	all, err := s.cluster.TenureRequests()
	s.must(err)
	return slices.DeleteFunc(all, func(r harness.Request) bool {
		return !strings.HasPrefix(r.ObjectRef.Namespace, s.id+"-") && !strings.HasPrefix(r.ObjectRef.Name, s.id+"-") || !accept(r)
	})
}

func (s *scene) writesTo(resource string) int {
	s.Helper()
	return len(s.requests(func(r harness.Request) bool { return r.Writes() && r.ObjectRef.Resource == resource }))
}

// recheck has Tenure look at every object again, and waits until it has.
func (s *scene) recheck() {
	s.Helper()
	for _, onRemove := range []string{"Delete", "DeleteCreated"} {
		s.patch(thePlacement, `{spec: {policy: {onRemove: `+onRemove+`}}}`)
		s.ready(thePlacement)
	}
}

// widgets is a CRD in the group @.example.com, with scale, status and a keyed list.
const widgets = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: "widgets.@.example.com"},
  spec: {group: "@.example.com", scope: Namespaced, names: {kind: Widget, plural: widgets},
    versions: [{name: v1, served: true, storage: true,
      subresources: {status: {}, scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size}},
      schema: &schema {openAPIV3Schema: {type: object, properties: {
        status: {type: object, properties: {size: {type: integer}}},
        spec: {type: object, properties: {size: {type: integer}, zone: {type: string}, colour: {type: string, default: grey},
          parts: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name],
            items: {type: object, required: [name], properties: {name: {type: string}, finish: {type: string}}}}}}}}}},
      {name: v2, served: true, storage: false, schema: *schema}]}}`

func widget(spec string) string {
	return `{apiVersion: "@.example.com/v1", kind: Widget, metadata: {name: w}, spec: {` + spec + `}}`
}

const theWidget = "widgets.@.example.com @-a/w"
