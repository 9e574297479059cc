package guard

import (
	"fmt"
	"strings"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/cel"
)

// Settings are the same for all policies on one cluster.
type Settings struct {
	Hub string
	// Shard sets apart the policies of one controller. Each keeps its own, so that none waits for or undoes another's.
	Shard string
	// Self is who Tenure is on the cluster.
	Self model.Account
	// NeverExempt lose the exemption that the verb override gives.
	NeverExempt []v1alpha1.Subject
}

const (
	controllerManager = "system:kube-controller-manager"
	systemAccounts    = "system:serviceaccount:kube-system:"
	// OpenShift runs its own controllers as the accounts of this namespace.
	openShiftNamespace = "openshift-infra"
	autoscaler         = systemAccounts + "horizontal-pod-autoscaler"
)

// controllers are the accounts of Kubernetes' own controllers. Other accounts in kube-system belong
// to add-ons, and the autoscaler acts for tenants.
var controllers = strings.Fields(`
	attachdetach-controller bootstrap-signer certificate-controller clusterrole-aggregation-controller
	cronjob-controller daemon-set-controller deployment-controller device-taint-eviction-controller
	disruption-controller endpoint-controller endpointslice-controller endpointslicemirroring-controller
	ephemeral-volume-controller expand-controller generic-garbage-collector job-controller
	legacy-service-account-token-cleaner namespace-controller node-controller persistent-volume-binder
	pod-garbage-collector podgroup-protection-controller pv-protection-controller pvc-protection-controller
	replicaset-controller replication-controller resource-claim-controller resourcequota-controller
	root-ca-cert-publisher route-controller service-account-controller service-cidrs-controller
	service-controller statefulset-controller storage-version-migrator-controller token-cleaner
	ttl-after-finished-controller ttl-controller volumeattributesclass-protection-controller`)

func (s Settings) isSelf() cel.Expr {
	name := cel.Text(s.Self.Name)
	switch {
	case s.Self.Role != "":
		return cel.Code("($1.startsWith($2) && $3 in dyn(request.userInfo.?extra.orValue({}))[?$4].orValue([]))",
			username, name, cel.Text(s.Self.Role), cel.Text(model.RoleExtra))
	case s.Self.HasSession:
		return cel.Code("$1.startsWith($2)", username, name)
	}
	return cel.Code("($1 == $2)", username, name)
}

// isOpenShifts also asks for the right in all namespaces, since elsewhere anyone might make a namespace of that name.
var isOpenShifts = cel.Code(`$1.startsWith($2) && [request.operation.lowerAscii(), "patch"].exists(verb, `+
	`authorizer.requestResource.namespace("").check(verb).allowed())`,
	username, cel.Text("system:serviceaccount:"+openShiftNamespace+":"))

// isPlatform is true for the platform's own controllers and nodes.
var isPlatform = cel.Any(
	cel.Code("$1 in $2", username, cel.Texts([]string{controllerManager, "system:kube-scheduler", "system:apiserver"})),
	isOneOf([]v1alpha1.Subject{{Kind: "Group", Name: "system:nodes"}}),
	cel.Code("$1.startsWith($2) && $1.substring($3) in $4", username, cel.Text(systemAccounts), cel.Int(len(systemAccounts)), cel.Texts(controllers)),
	isOpenShifts,
)

func (s Settings) notSystem() cel.Expr { return cel.Not(cel.Any(s.isSelf(), isPlatform)) }

// isExempt is true for the given subjects and for whoever may override.
func (s Settings) isExempt(subjects []v1alpha1.Subject, alsoNever ...v1alpha1.Subject) cel.Expr {
	return cel.Code(`$1 || !$2 && authorizer.group($3).resource("placements").check("override").allowed()`,
		isOneOf(subjects), isOneOf(append(alsoNever, s.NeverExempt...)), cel.Text(v1alpha1.Group))
}

func splitSubjects(subjects []v1alpha1.Subject) (users, groups []string) {
	for _, subject := range subjects {
		switch subject.Kind {
		case "Group":
			groups = append(groups, subject.Name)
		case v1alpha1.OwnServiceAccounts:
		case "ServiceAccount":
			users = append(users, fmt.Sprintf("system:serviceaccount:%s:%s", subject.Namespace, subject.Name))
		default:
			users = append(users, subject.Name)
		}
	}
	return users, groups
}

// Neighbour is the account of a name in the namespace of whichever object is written, so that copies share a rule.
func Neighbour(name string) v1alpha1.Subject {
	return v1alpha1.Subject{Kind: v1alpha1.OwnServiceAccounts, Name: name}
}

func neighbours(subjects []v1alpha1.Subject) (names []string) {
	for _, subject := range subjects {
		if subject.Kind == v1alpha1.OwnServiceAccounts && subject.Name != "" {
			names = append(names, subject.Name)
		}
	}
	return names
}

func isOneOf(subjects []v1alpha1.Subject) cel.Expr {
	var terms []cel.Expr
	users, groupNames := splitSubjects(subjects)
	if len(users) > 0 {
		terms = append(terms, cel.Code("$1 in $2", username, cel.Texts(users)))
	}
	if len(groupNames) > 0 {
		terms = append(terms, cel.Code("$1.exists(g, g in $2)", groups, cel.Texts(groupNames)))
	}
	if names := neighbours(subjects); len(names) > 0 {
		terms = append(terms, cel.Code(`$1.exists(n, $2 == "system:serviceaccount:" + request.?namespace.orValue("") + ":" + n)`, cel.Texts(names), username))
	}
	if len(terms) == 0 {
		return cel.False
	}
	return cel.Group(cel.Any(terms...))
}

// ParseSubject reads User:NAME, Group:NAME or ServiceAccount:NAMESPACE:NAME.
func ParseSubject(text string) (v1alpha1.Subject, error) {
	kind, name, _ := strings.Cut(text, ":")
	subject := v1alpha1.Subject{Kind: kind, Name: name}
	if kind == "ServiceAccount" {
		namespace, name, _ := strings.Cut(name, ":")
		subject.Namespace, subject.Name = v1alpha1.DNSLabel(namespace), name
	}
	if subject.Name == "" || kind != "User" && kind != "Group" && subject.Namespace == "" {
		return subject, fmt.Errorf("%q is not a subject: write User:NAME, Group:NAME or ServiceAccount:NAMESPACE:NAME", text)
	}
	return subject, nil
}
