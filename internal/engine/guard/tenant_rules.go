package guard

import (
	"slices"

	admission "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/cel"
)

// NodeSelectorPolicy names the policy that fills in a tenant's nodeSelector.
const NodeSelectorPolicy = namePrefix + "tenant-nodes"

// RuledKind is a kind that tenants' rules are about.
type RuledKind struct {
	schema.GroupVersionResource
	Kind string
}

const gatewayGroup = "gateway.networking.k8s.io"

// RuledKinds has pods last, since what is wrong with one is mostly its workload's doing.
var RuledKinds = func() (kinds []RuledKind) {
	for _, kind := range [][3]string{
		{"apps", "deployments", "Deployment"}, {"apps", "statefulsets", "StatefulSet"}, {"apps", "daemonsets", "DaemonSet"},
		{"apps", "replicasets", "ReplicaSet"}, {"batch", "cronjobs", "CronJob"}, {"batch", "jobs", "Job"},
		{"", "replicationcontrollers", "ReplicationController"}, {"", "podtemplates", "PodTemplate"},
		{"", "persistentvolumeclaims", "PersistentVolumeClaim"}, {"", "services", "Service"}, {"networking.k8s.io", "ingresses", "Ingress"},
		{gatewayGroup, "httproutes", "HTTPRoute"}, {gatewayGroup, "grpcroutes", "GRPCRoute"}, {gatewayGroup, "tlsroutes", "TLSRoute"},
		{gatewayGroup, "gateways", "Gateway"}, {gatewayGroup, "listenersets", "ListenerSet"}, {"", "pods", "Pod"},
	} {
		kinds = append(kinds, RuledKind{schema.GroupVersionResource{Group: kind[0], Resource: kind[1]}, kind[2]})
	}
	return kinds
}()

var inTenants = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: v1alpha1.TenantLabel, Operator: metav1.LabelSelectorOpExists}}}

func ruledRequests() (rules []admission.NamedRuleWithOperations) {
	// A write to a status can change annotations, and two of those name a class.
	parts := map[string]string{"pods": "ephemeralcontainers", "ingresses": "status", "persistentvolumeclaims": "status"}
	for _, kind := range RuledKinds {
		i := slices.IndexFunc(rules, func(rule admission.NamedRuleWithOperations) bool { return rule.APIGroups[0] == kind.Group })
		if i < 0 {
			i, rules = len(rules), append(rules, requests(kind.GroupResource().WithVersion("*"), admission.Create, admission.Update))
		} else {
			rules[i].Resources = append(rules[i].Resources, kind.Resource)
		}
		if part := parts[kind.Resource]; part != "" {
			rules[i].Resources = append(rules[i].Resources, kind.Resource+"/"+part)
		}
	}
	return rules
}

// judgement returns variables on the row. The last, "refusal", is empty for a request that keeps to it.
func judgement(defaults model.Defaults, isFilled cel.Expr) []variable {
	variables := subjects()
	var offences []cel.Expr
	for _, c := range ruleChecks(defaults, isFilled) {
		variables = append(variables, c.variable())
		offences = append(offences, cel.Code("dyn($1 != $2 && $3 in $4 && size($5) > 0 ? [[$6, $7, $8, string($5[0]), $1]] : [])", field(c.field),
			cel.Text(unlimited), requestKind, cel.Texts(c.kinds), cel.Code("dyn(variables)[$1]", cel.Text(c.name)),
			cel.Text(c.rule), cel.Text(c.what), cel.Text(c.ifEmpty)))
	}
	// A server drops a message that is longer than 5 KiB.
	return append(variables, variable{"offences", cel.Sum(offences...)}, variable{"refusal", cel.Code(`dyn(variables).offences.map(o,
  "the rule " + string(o[0]) + " of the tenant " + string(dyn(variables).tenant) + " does not allow " +
  (o[3] == "" ? string(o[2]) : string(o[1]) + " " + (size(o[3]) > 260 ? "that is given" : string(o[3]).replace("\n", " "))) +
  (o[0] == "nodeSelector" ? ". It requires: " : ". It allows: ") +
  (o[4] == "" ? "none" : size(o[4]) > 500 ? "see tenure tenant describe" : string(o[4]).replace(" ", ", ")) + ".").join(" And ")`)})
}

// filledIn is true where a node selector may lack what the tenant's has. A pod that is to be refused has been through the filling already.
func filledIn(fills bool, action v1alpha1.RuleAction) cel.Expr {
	if fills && action == v1alpha1.RuleDeny {
		return cel.Not(isPod)
	}
	return cel.Bool(fills)
}

func limitsPolicy(action v1alpha1.RuleAction) string {
	if action == v1alpha1.RuleWarn {
		return namePrefix + "tenant-rules-warn"
	}
	return namePrefix + "tenant-rules"
}

var ruleActions = []v1alpha1.RuleAction{v1alpha1.RuleDeny, v1alpha1.RuleWarn}

// TenantRules returns the policies that hold all tenants to their rules: one for each action that is used.
// Fills says whether the cluster fills in node selectors.
func (s Settings) TenantRules(tenants []*v1alpha1.Tenant, defaults model.Defaults, fills bool) (policies []Policy) {
	for _, action := range ruleActions {
		rows := map[string]string{}
		for _, tenant := range tenants {
			if row := limitsRow(tenant, action); row != "" {
				rows[tenant.Name] = row
			}
		}
		if len(rows) == 0 {
			continue
		}
		// Until a namespace has its share, nothing there would count against the quota.
		lacksShare := cel.Code(`$1 == "true" && oldObject == null && $2 in ["Pod", "PersistentVolumeClaim", "Service"] && $3 != dyn(variables).tenant`,
			field(needsShareField), requestKind, annotation(itsNamespace, v1alpha1.ShareOf))
		ruled := ruledRequests()
		policy := draft{
			name: limitsPolicy(action), probeSeed: s.Hub, requests: ruled[0], moreRequests: ruled[1:], namespaces: inTenants,
			answers:   cel.Code("namespaceObject == null && size($1) > $2 && $3 == $1.substring(0, $2)", question, cel.Int(proofLength), field(0)),
			variables: slices.Concat(rowOfNamespace(rows), judgement(defaults, filledIn(fills, action))),
			validations: []validation{{
				holds: cel.Code(`size(dyn(variables).row) == 1 || namespaceObject == null || size(dyn(variables).offences) == 0 && !($1)`, lacksShare),
				explain: cel.Code(`size(dyn(variables).row) == 1 ? "" : size(dyn(variables).offences) > 0 ? string(dyn(variables).refusal) :
  "this namespace does not have its share of the quota of the tenant " + string(dyn(variables).tenant) + " yet; try again in a moment."`),
				message: "the rules of this namespace's tenant do not allow this.",
			}},
		}.denying()
		policy.action = admission.ValidationAction(action)
		policies = append(policies, policy)
	}
	return policies
}

// TenantRuleProbes show that a tenant's rules are in force as they are now.
func (s Settings) TenantRuleProbes(tenant *v1alpha1.Tenant) (probes []*model.Probe) {
	for _, action := range ruleActions {
		if row := limitsRow(tenant, action); row != "" {
			probe := probeFor(limitsPolicy(action), s.Hub+limitsPolicy(action), nil)
			probe.Question = questionAbout(tenant, row[:proofLength])
			probes = append(probes, probe)
		}
	}
	return probes
}

// TenantShares returns the policy that keeps shares from being changed or deleted.
func (s Settings) TenantShares() Policy {
	return draft{
		name: namePrefix + "tenant-shares", probeLabels: map[string]string{v1alpha1.ShareOf: "probe"},
		requests: requests(schema.GroupVersionResource{Version: "v1", Resource: "resourcequotas/*"}, admission.Update, admission.Delete),
		selector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: v1alpha1.ShareOf, Operator: metav1.LabelSelectorOpExists}}},
		applies:  []cel.Expr{s.notSystem()},
		validations: []validation{{
			holds: s.isExempt(nil), message: "this is a share of a tenant's quota, which Tenure keeps. To get more room here, run: tenure namespace reserve",
		}},
	}.denying()
}

// TenantNodes returns the spec of the MutatingAdmissionPolicy that adds what a pod lacks of its tenant's nodeSelector, or nil if none is needed.
// It leaves workloads as they were written, so that no GitOps tool sees a difference.
func TenantNodes(tenants []*v1alpha1.Tenant) *admission.MutatingAdmissionPolicySpec {
	rows := map[string]string{}
	for _, tenant := range tenants {
		if rules := tenant.Spec.Rules; rules != nil && len(rules.NodeSelector) > 0 && rules.Action != v1alpha1.RuleWarn {
			rows[tenant.Name] = spaced(nodePairs(rules)...)
		}
	}
	if len(rows) == 0 {
		return nil
	}
	d := draft{requests: requests(schema.GroupVersionResource{Version: "v1", Resource: "pods"}, admission.Create), namespaces: inTenants}
	return &admission.MutatingAdmissionPolicySpec{
		FailurePolicy: new(admission.Ignore), ReinvocationPolicy: admission.NeverReinvocationPolicy,
		MatchConstraints: d.spec(admission.Ignore).MatchConstraints, Variables: variablesOf(rowOfNamespace(rows)),
		Mutations: []admission.Mutation{{PatchType: admission.PatchTypeJSONPatch, JSONPatch: &admission.JSONPatch{Expression: cel.Code(`$1 == "" ? [] :
  (has(object.spec.nodeSelector) ? [] : [JSONPatch{op: "add", path: "/spec/nodeSelector", value: {}}]) +
  $2.map(pair, pair.split("=")).filter(p, !object.spec.?nodeSelector[?p[0]].hasValue()).map(p,
    JSONPatch{op: "add", path: "/spec/nodeSelector/" + jsonpatch.escapeKey(p[0]), value: p[1]})`, field(0), words(0)).String()}}},
	}
}
