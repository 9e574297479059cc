package guard

import (
	"cmp"
	"encoding/json"
	"strings"

	admission "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/cel"
	"github.com/tenure/tenure/internal/model/fieldpath"
	"github.com/tenure/tenure/internal/model/marks"
)

const namePrefix = "tenure-"

// KindAnnotation on a policy names the kind whose objects carry its rule's ID.
const KindAnnotation = "tenure.dev/guarded-kind"

// Policy is a ValidatingAdmissionPolicy and its binding, which have one name.
type Policy struct {
	Name string
	// Probe is nil for a policy that only warns.
	Probe *model.Probe

	kind   schema.GroupKind
	spec   admission.ValidatingAdmissionPolicySpec
	action admission.ValidationAction
}

// Digest is equal for equal policies.
func (p Policy) Digest() string { return model.Digest(nil, p.Name, p.spec, p.action) }

// RuleOf returns the ID of the rule that a policy or binding belongs to.
func RuleOf(name string) string {
	id, _, _ := strings.Cut(strings.TrimPrefix(name, namePrefix), "-")
	return id
}

// draft is a policy before it is given an action.
type draft struct {
	name     string
	kind     schema.GroupKind
	requests admission.NamedRuleWithOperations
	// moreRequests are matched too.
	moreRequests []admission.NamedRuleWithOperations
	selector     *metav1.LabelSelector
	namespaces   *metav1.LabelSelector
	probeLabels  map[string]string
	// probeSeed, if set, makes one probe stand for every revision of the policy.
	probeSeed string
	// probeSalt is what else must be in force, besides the policy's own spec.
	probeSalt string
	// answers, if set, is true when the probe's question is one that the policy has a row for.
	answers cel.Expr
	// applies are the conditions under which validations run.
	applies     []cel.Expr
	variables   []variable
	validations []validation
}

func (d draft) spec(onError admission.FailurePolicyType) admission.ValidatingAdmissionPolicySpec {
	// Defaults are written out, so that the live policy equals this one without asking the server.
	spec := admission.ValidatingAdmissionPolicySpec{
		FailurePolicy: &onError,
		MatchConstraints: &admission.MatchResources{
			ResourceRules:     append([]admission.NamedRuleWithOperations{d.requests}, d.moreRequests...),
			ObjectSelector:    cmp.Or(d.selector, &metav1.LabelSelector{}),
			NamespaceSelector: cmp.Or(d.namespaces, &metav1.LabelSelector{}), MatchPolicy: new(admission.Equivalent),
		},
		Variables: variablesOf(d.variables),
	}
	for _, v := range d.validations {
		spec.Validations = append(spec.Validations, v.converted())
	}
	// The server evaluates every condition, but within one it stops early. Tenure's own writes stop at the first term.
	if len(d.applies) > 0 {
		spec.MatchConditions = []admission.MatchCondition{{Name: "applies", Expression: d.condition().String()}}
	}
	return *spec.DeepCopy()
}

func (d draft) condition() cel.Expr {
	var terms []cel.Expr
	for _, condition := range d.applies {
		terms = append(terms, cel.Group(condition))
	}
	return cel.All(terms...)
}

func (d draft) warning() Policy {
	return Policy{Name: d.name + "-warn", kind: d.kind, spec: d.spec(admission.Ignore), action: admission.Warn}
}

func (d draft) denying() Policy {
	spec := d.spec(admission.Fail)
	encoded, _ := json.Marshal(spec) // API types always marshal.
	probe := probeFor(d.name, cmp.Or(d.probeSeed, string(encoded))+d.name+d.probeSalt, d.probeLabels)
	isProbe := isProbe(probe, builtin.ClusterRole.Kind)
	probing := requests(rbacv1.SchemeGroupVersion.WithResource("clusterroles"), admission.Create)
	probing.ResourceNames = []string{probe.Name}
	spec.MatchConstraints.ResourceRules = append(spec.MatchConstraints.ResourceRules, probing)
	if len(d.applies) > 0 {
		spec.MatchConditions[0].Expression = cel.Any(isProbe, d.condition()).String()
	}
	answer := validation{holds: cel.Not(isProbe), message: probe.Answer()}
	if !d.answers.IsZero() {
		answer.explain = cel.Code(`$1 + ($2 ? $3 : "")`, cel.Text(probe.Answer()), d.answers, question)
	}
	spec.Validations = append([]admission.Validation{answer.converted()}, spec.Validations...)
	for i := range spec.Validations {
		spec.Validations[i].Reason = new(metav1.StatusReasonForbidden)
	}
	return Policy{Name: d.name, Probe: probe, kind: d.kind, spec: spec, action: admission.Deny}
}

func probeFor(policy, seed string, labels map[string]string) *model.Probe {
	return &model.Probe{Policy: policy, Name: "tenure-probe-" + marks.Hash([]byte(seed)), Labels: labels}
}

var question = cel.Code("string($1)", annotation(dyn(newObject), model.QuestionAnnotation))

func isProbe(probe *model.Probe, kind string) cel.Expr {
	return cel.Code(`request.dryRun && request.?name.orValue("") == $1 && request.kind.kind == $2`, cel.Text(probe.Name), cel.Text(kind))
}

func requests(resource schema.GroupVersionResource, operations ...admission.OperationType) admission.NamedRuleWithOperations {
	return admission.NamedRuleWithOperations{RuleWithOperations: admission.RuleWithOperations{
		Operations: operations,
		Rule: admission.Rule{
			APIGroups: []string{resource.Group}, APIVersions: []string{resource.Version}, Resources: []string{resource.Resource},
			Scope: new(admission.AllScopes),
		},
	}}
}

// OwnPolicy governs the policies and bindings that Tenure makes.
var OwnPolicy = func() model.Policy {
	policy := model.DefaultPolicy()
	policy.Takeover, policy.CoOwnership, policy.OnRemove = v1alpha1.TakeoverAlways, true, v1alpha1.OnRemoveDelete
	policy.Authoritative, policy.IsMachinery = fieldpath.MustParse("spec"), true
	return policy
}()

// Kinds are those of the objects that Objects returns.
var Kinds = []schema.GroupVersionKind{builtin.ValidatingPolicy.WithVersion("v1"), builtin.ValidatingBinding.WithVersion("v1")}

// Objects returns the policy and its binding.
func (p Policy) Objects(cluster model.Cluster, policy *model.Policy) (objects []model.Object) {
	binding := admission.ValidatingAdmissionPolicyBindingSpec{PolicyName: p.Name, ValidationActions: []admission.ValidationAction{p.action}}
	for i, spec := range []any{&p.spec, &binding} {
		object := model.Object{Key: model.Key{GroupKind: Kinds[i].GroupKind(), Name: p.Name}, Version: Kinds[i].Version, Policy: policy}
		if _, object.Fault = cluster.Kind(Kinds[i]); object.Fault == nil {
			var err error
			if object.Manifest, err = p.manifest(Kinds[i], spec); err != nil {
				object.Fault = model.Faultf(v1alpha1.ReasonInvalid, "%v", err)
			}
		}
		objects = append(objects, object)
	}
	return objects
}

func (p Policy) manifest(kind schema.GroupVersionKind, spec any) (*model.Manifest, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(spec)
	if err != nil {
		return nil, err
	}
	metadata := map[string]any{"name": p.Name}
	if !p.kind.Empty() {
		metadata["annotations"] = map[string]any{KindAnnotation: p.kind.String()}
	}
	return model.NewManifest(map[string]any{"apiVersion": kind.GroupVersion().String(), "kind": kind.Kind, "metadata": metadata, "spec": content})
}

func (s Settings) policyName(ruleID string) string {
	if s.Shard == "" {
		return namePrefix + ruleID
	}
	return namePrefix + ruleID + "-" + marks.Hash([]byte(s.Shard))[:8]
}
