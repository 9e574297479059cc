package v1alpha1

// Readiness says what Ready waits for.
// +kubebuilder:validation:Enum=Synced;Healthy
type Readiness string

// The values of policy.readiness.
const (
	ReadinessSynced  Readiness = "Synced"
	ReadinessHealthy Readiness = "Healthy"
)

// HealthCheck says when the objects of one kind are healthy. Its expressions are CEL, and see the object
// as self, and its parts as metadata, spec and status.
type HealthCheck struct {
	// apiVersion is the kind's. The check holds for every version of its group.
	// +kubebuilder:validation:MaxLength=317
	// +kubebuilder:validation:Pattern=`^([a-z0-9][-a-z0-9.]*/)?[a-z][-a-z0-9]*$`
	APIVersion string `json:"apiVersion"`
	// kind is the objects'.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z][-A-Za-z0-9]*$`
	Kind string `json:"kind"`
	// ready is true for an object that is healthy. A field that is missing makes it false.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=2048
	Ready string `json:"ready"`
	// failed is true for an object that has failed. It is asked first.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	Failed string `json:"failed,omitempty"`
}

// Dependency names an owner that comes first.
type Dependency struct {
	// kind is Placement or Bundle.
	// +kubebuilder:validation:Enum=Placement;Bundle
	Kind string `json:"kind"`
	// name is the owner's.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Name string `json:"name"`
}
