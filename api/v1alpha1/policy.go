package v1alpha1

// Mode says whether an owner changes its targets.
// +kubebuilder:validation:Enum=Enforce;Report
type Mode string

// Takeover says what to do about an object that exists and is not Tenure's.
// +kubebuilder:validation:Enum=Never;IfNoDiff;Always
type Takeover string

// Compare says which fields count as a difference.
// +kubebuilder:validation:Enum=Managed;Full
type Compare string

// OnDrift says what to do when an owned object stops matching.
// +kubebuilder:validation:Enum=Repair;Hold
type OnDrift string

// Protect says which writes by others the guard refuses.
// +kubebuilder:validation:Enum=Object;Fields;None
type Protect string

// OnImmutable says what to do when the server refuses to change an immutable field.
// +kubebuilder:validation:Enum=Report;Recreate
type OnImmutable string

// OnUnsupported says what to do when a cluster does not serve a kind.
// +kubebuilder:validation:Enum=Degrade;Skip;Fail
type OnUnsupported string

// OnRemove says what to do with an object that is no longer wanted.
// +kubebuilder:validation:Enum=DeleteCreated;Delete;Release
type OnRemove string

// The values of the policy's fields.
const (
	ModeEnforce Mode = "Enforce"
	ModeReport  Mode = "Report"

	TakeoverNever    Takeover = "Never"
	TakeoverIfNoDiff Takeover = "IfNoDiff"
	TakeoverAlways   Takeover = "Always"

	CompareManaged Compare = "Managed"
	CompareFull    Compare = "Full"

	OnDriftRepair OnDrift = "Repair"
	OnDriftHold   OnDrift = "Hold"

	ProtectObject Protect = "Object"
	ProtectFields Protect = "Fields"
	ProtectNone   Protect = "None"

	OnImmutableReport   OnImmutable = "Report"
	OnImmutableRecreate OnImmutable = "Recreate"

	OnUnsupportedDegrade OnUnsupported = "Degrade"
	OnUnsupportedSkip    OnUnsupported = "Skip"
	OnUnsupportedFail    OnUnsupported = "Fail"

	OnRemoveDeleteCreated OnRemove = "DeleteCreated"
	OnRemoveDelete        OnRemove = "Delete"
	OnRemoveRelease       OnRemove = "Release"
)

// Path names fields: spec.replicas, metadata.labels["app.kubernetes.io/name"],
// spec.containers[name=app].image, spec.ports[*].port.
// +kubebuilder:validation:MaxLength=512
// +kubebuilder:validation:Pattern=`^([-_$a-zA-Z0-9]+|\["([^"\\]|\\.)*"\])(\.[-_$a-zA-Z0-9]+|\[("([^"\\]|\\.)*"|\*|[-_$a-zA-Z0-9]+=("([^"\\]|\\.)*"|[^\]",]+)(,[-_$a-zA-Z0-9]+=("([^"\\]|\\.)*"|[^\]",]+))*)\])*$`
type Path string

// Policy says how objects are taken over, compared, protected and removed.
// An unset field takes the value of the enclosing policy, or else its default.
type Policy struct {
	// mode is Enforce (default), or Report, which compares and changes nothing.
	// +optional
	Mode Mode `json:"mode,omitempty"`
	// takeover is Never (default), IfNoDiff or Always.
	// +optional
	Takeover Takeover `json:"takeover,omitempty"`
	// coOwnership allows taking over an object that has owner references or that Helm, Flux or
	// Argo CD tracks. It never lets two Tenure owners share an object. Default false.
	// +optional
	CoOwnership *bool `json:"coOwnership,omitempty"`
	// compare is Managed (declared and authoritative fields) or Full (also what others added
	// outside metadata). Unset is Full for deciding IfNoDiff and Managed otherwise.
	// +optional
	Compare Compare `json:"compare,omitempty"`
	// onDrift is Repair (default), or Hold, which leaves a changed object until its manifest changes.
	// +optional
	OnDrift OnDrift `json:"onDrift,omitempty"`
	// protect is Object (default), Fields or None.
	// +optional
	Protect Protect `json:"protect,omitempty"`
	// exempt lists who else may write the objects. In an override, empty clears the list.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Exempt []Subject `json:"exempt,omitzero"`
	// authoritative lists paths at and below which an object holds only what is declared.
	// In an override, empty clears the list.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	Authoritative []Path `json:"authoritative,omitzero"`
	// ignore lists paths that are set at creation and then left to others.
	// In an override, empty clears the list.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	Ignore []Path `json:"ignore,omitzero"`
	// onImmutable is Report (default) or Recreate.
	// +optional
	OnImmutable OnImmutable `json:"onImmutable,omitempty"`
	// onUnsupported is Degrade (default), Skip or Fail.
	// +optional
	OnUnsupported OnUnsupported `json:"onUnsupported,omitempty"`
	// onRemove is DeleteCreated (default), Delete or Release.
	// +optional
	OnRemove OnRemove `json:"onRemove,omitempty"`
	// maxRemovals makes a change that would delete more objects than this delete none, until
	// tenure approve. Unset is no limit.
	// +optional
	// +kubebuilder:validation:Minimum=0
	MaxRemovals *int32 `json:"maxRemovals,omitempty"`
	// readiness is Synced (default), or Healthy, which makes Ready wait for health.
	// +optional
	Readiness Readiness `json:"readiness,omitempty"`
	// health says when objects of other kinds are healthy. In an override, empty clears the list.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Health []HealthCheck `json:"health,omitzero"`
}

// OwnServiceAccounts is the kind of Subject that stands for the accounts that an owner places.
const OwnServiceAccounts = "OwnServiceAccounts"

// Subject is a user, group or service account, written as in a RoleBinding.
// +kubebuilder:validation:XValidation:rule="(self.kind == 'ServiceAccount') == has(self.__namespace__)",message="a ServiceAccount needs a namespace, and a User or Group has none"
// +kubebuilder:validation:XValidation:rule="(self.kind == 'OwnServiceAccounts') != has(self.name)",message="give a name, except for OwnServiceAccounts",fieldPath=".name"
type Subject struct {
	// kind is User, Group or ServiceAccount or, in policy.exempt, OwnServiceAccounts.
	// +kubebuilder:validation:Enum=User;Group;ServiceAccount;OwnServiceAccounts
	Kind string `json:"kind"`
	// name is the subject's name.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	Name string `json:"name,omitempty"`
	// roles are the ClusterRoles that this owner of a Tenant gets instead of ownerRoles. They may create, label, reserve for and
	// delete namespaces only with admin, cluster-admin or tenure:namespace among them.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=200
	// +kubebuilder:validation:items:Pattern=`^[^/%]+$`
	Roles *[]string `json:"roles,omitempty"`
	// namespace is the namespace of a ServiceAccount.
	// +optional
	Namespace DNSLabel `json:"namespace,omitempty"`
	// apiGroup has no effect. It lets a subject be pasted from a RoleBinding.
	// +optional
	// +kubebuilder:validation:Enum="";rbac.authorization.k8s.io
	APIGroup string `json:"apiGroup,omitempty"`
}
