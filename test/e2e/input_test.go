package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/tenure/tenure/api/v1alpha1"
)

func TestSchemaRefusesWhatItCan(t *testing.T) {
	s := shared(t)
	for spec, cause := range map[string]string{
		`policy: {takeover: Sometimes}`:                       "spec.policy.takeover",
		`policy: {ignore: ["spec..replicas"]}`:                "spec.policy.ignore[0]",
		`policy: {exempt: [{kind: ServiceAccount, name: x}]}`: "needs a namespace",
		`polcy: {}`:                 "polcy",
		`targets: {namespaces: {}}`: "give selector or names",
		`targets: {namespaces: {selector: {matchExpressions: [{key: a, operator: In}]}}}`: "need values",
		`copy: [{apiVersion: v1, kind: Secret, namespace: a}]`:                            "either name or selector",
		`copy: [{apiVersion: v1, kind: Secret, namespace: a, selector: {}, as: x}]`:       "needs name",
		`overrides: [{object: {kind: Secret}}]`:                                           "give patch, policy or skip",
		`replaces: ["@"]`:                                                                 "cannot replace itself",
		objects(`{apiVersion: v1, kind: ConfigMap, metadata: {}}`):                        "metadata.name",
		objects(`{apiVersion: v1, kind: "$[[ 'Secret' ]]", metadata: {name: x}}`):         "spec.objects[0].kind",
		objects(`{apiVersion: v1, kind: Secret, metadata: {name: x, labels: {v: 1}}}`):    "labels.v",
		objects(`{apiVersion: v1, kind: Secret, metadata: {name: x, labels: {v: yes}}}`):  "labels.v",
		objects(strings.Repeat(configMap("c", "")+",", 500) + configMap("c", "")):         "at most 500",
	} {
		s.fails(s.tryApply(placement("@", spec)), cause)
	}
}

func TestBadObjectIsNamedLeavesTheLiveOneAndHoldsUpNoOther(t *testing.T) {
	s := shared(t, "a")
	s.place(objects(configMap("bad", "k: v"), configMap("good", "k: v")))
	defer s.untouched("configmaps @-a/bad")()
	const thousand = "'0123456789'.replace('', '0123456789').replace('', '0123456789').split('')"
	for i, c := range []struct {
		manifest, extra string
		reason          v1alpha1.Reason
		causes          []string
	}{
		{manifest: configMap("bad", `k: "$[[ 1 + ]]"`), causes: []string{"objects[0] (ConfigMap bad)", "data.k", "1 +"}},
		{manifest: configMap("bad", `k: "$[[ target.namespace.labels.nope ]]"`), causes: []string{"data.k", "nope"}},
		{manifest: configMap("bad", `k: "$[[ oops"`), causes: []string{"data.k", "never closed"}},
		{manifest: configMap("bad", `k: "$[[ `+thousand+`.map(a, `+thousand+`.map(b, b)).size() ]]"`), causes: []string{"limit of 100000"}},
		{manifest: configMap("$[[ nope ]]", "k: v"), causes: []string{"metadata.name", "nope"}},
		{manifest: configMap("Bad_Name", "k: v"), causes: []string{"metadata.name"}},
		{manifest: configMap("bad", "k: 1"), causes: []string{"data.k"}},
		{manifest: `{apiVersion: v1, kind: ConfigMap, metadata: {name: bad}, dtaa: {k: v}}`, causes: []string{"ConfigMap bad", "dtaa", `did you mean "data"`}},
		{manifest: `{apiVersion: v1, kind: ConfigMap, metadata: {name: bad, labels: {v: "$[[ 1 ]]"}}}`, causes: []string{"metadata.labels.v", "string"}},
		{manifest: `{apiVersion: v1, kind: ConfigMap, metadata: {name: bad, labels: {tenure.dev/owner: x}}}`, causes: []string{"own marks"}},
		{manifest: `{apiVersion: v1, kind: ConfigMapp, metadata: {name: bad}}`, reason: v1alpha1.ReasonUnsupported, causes: []string{"ConfigMapp"}},
		{manifest: configMap("bad", "k: x") + "," + configMap("bad", "k: y2"), causes: []string{"more than once"}},
		{manifest: configMap("bad", "k: x"), extra: `{object: {name: bad}, policy: {ignore: [dta.k]}}`,
			causes: []string{"policy.ignore", `did you mean "data"`}},
		{manifest: configMap("bad", "k: x"), extra: `{object: {name: bad}, patch: [{op: add, path: /x/9000000000000/y, value: 1}]}`,
			causes: []string{"past the end"}},
		{manifest: configMap("bad", "k: x"), extra: `{object: {name: bad}, patch: [{op: remove, path: /data/nope}]}`,
			causes: []string{"overrides[0].patch[0]"}},
	} {
		round := fmt.Sprint("round", i)
		s.declare(objects(c.manifest, configMap("good", "k: "+round)), "overrides: ["+c.extra+"]")
		if c.reason == "" {
			c.reason = v1alpha1.ReasonInvalid
		}
		s.contains(s.problem(c.reason).Message, c.causes...)
		s.expect("configmaps @-a/good", "data.k", round)
	}
}

func TestFilesAsPeopleWriteThem(t *testing.T) {
	s := shared(t, "a")
	const text = "-----BEGIN CERTIFICATE-----\nabc\n-----END CERTIFICATE-----\n---\nmore\n"
	clean := `apiVersion: tenure.dev/v1alpha1
kind: Placement
metadata:
  name: "@"
spec:
  targets: {namespaces: {names: ["@-a"]}}
  objects:
  - apiVersion: v1
    kind: ConfigMap
    metadata:
      name: c
      namespace: elsewhere
      annotations:
      uid: 0b1c6d2e-0000-4000-8000-000000000000
      resourceVersion: "42"
      creationTimestamp: "2026-01-01T00:00:00Z"
    status: {phase: Old}
    data:
      text: |
        ` + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n        ") + "\n"
	asJSON, err := json.Marshal(s.parse(clean)[0])
	s.must(err)
	for name, file := range map[string]string{
		"clean":                       clean,
		"empty and comment documents": "---\n# only a comment\n---\n" + clean + "---\n",
		"CRLF and a byte-order mark":  "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"JSON in a List":              `{"apiVersion": "v1", "kind": "List", "items": [` + string(asJSON) + `]}`,
	} {
		s.run(name, func(s *scene) {
			s.kubectl(file, "apply -f -")
			s.ready(thePlacement)
			s.expect("configmaps @-a/c", "data.text", text)
			s.remove(thePlacement)
		})
	}
}

func TestSecretValuesAppearNowhere(t *testing.T) {
	s := shared(t, "a")
	s.apply(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: "@"}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {test: "@"}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [secrets], resourceNames: [echoed]}]
  validations: [{expression: "false", reason: Forbidden, messageExpression: "'no: ' + object.data.k"}]
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: "@"},
  spec: {policyName: "@", validationActions: [Deny]}}`)
	s.kubectl("---\n"+in("a", secret("differs", "stringData: {k: SECRET, more: SECRET}")), "apply -f -")
	s.eventually(func() error {
		if _, err := s.tryKubectl("---\n"+in("a", secret("echoed", "stringData: {k: x}")), "create -f - --dry-run=server"); err == nil {
			return fmt.Errorf("the policy is not in force")
		}
		return nil
	})
	s.declare("policy: {compare: Full, authoritative: [metadata.annotations]}", objects(
		secret("differs", "stringData: {k: xSECRET}"), secret("echoed", "stringData: {k: SECRET}"),
		secret("expression", `stringData: {k: "$[[ SECRET ]]"}`), secret("not-base64", "data: {k: SECRET}"),
		secret("wrong-type", "immutable: SECRET"), secret("wrong-json", "type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: SECRET}")))
	invalid := v1alpha1.ReasonInvalid
	problems := s.problems(v1alpha1.ReasonNotTakenOver, v1alpha1.ReasonForbidden, invalid, invalid, invalid, invalid)
	s.contains(diffs(problems[0]), "data.k:(hidden)>(hidden)", "data.more:->(hidden)", "last-applied-configuration")
	s.contains(problems[1].Message, "ValidatingAdmissionPolicy '@'")
	s.contains(problems[2].Message, "stringData.k")
	s.eventually(func() error {
		events := s.kubectl("", "events -n tenure-system --for placement/@ -o yaml")
		if leaks(events) || !strings.Contains(events, "Invalid") {
			return fmt.Errorf("events: %s", events)
		}
		return nil
	})
}
