package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// DNSLabel is the name of a namespace, cluster or tenant.
// +kubebuilder:validation:MaxLength=63
// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
type DNSLabel string

// Selection picks things by label and by name. The two add up.
// +kubebuilder:validation:XValidation:rule="has(self.selector) || has(self.names)",message="give selector or names; selector: {} matches everything"
type Selection struct {
	// selector matches labels. Empty matches everything; unset matches nothing.
	// +optional
	Selector *LabelSelector `json:"selector,omitempty"`
	// names match whole. Empty matches nothing.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=5000
	Names []DNSLabel `json:"names,omitzero"`
	// pick chooses some of the selected clusters. Only the targets.clusters of a Placement or a Bundle has it.
	// +optional
	Pick *Pick `json:"pick,omitempty"`
}

// LabelSelector is Kubernetes' label selector, with its rules in the schema.
// +structType=atomic
type LabelSelector struct {
	// matchLabels must all be present with these values.
	// +optional
	// +kubebuilder:validation:MaxProperties=32
	MatchLabels map[string]LabelValue `json:"matchLabels,omitempty"`
	// matchExpressions must all hold.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	MatchExpressions []LabelRequirement `json:"matchExpressions,omitempty"`
}

// LabelValue is the value of a label.
// +kubebuilder:validation:MaxLength=63
// +kubebuilder:validation:Pattern=`^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$`
type LabelValue string

// LabelRequirement relates a label to values.
// +kubebuilder:validation:XValidation:rule="(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)",message="In and NotIn need values; Exists and DoesNotExist take none"
type LabelRequirement struct {
	// key is the label's key.
	// +kubebuilder:validation:MaxLength=317
	// +kubebuilder:validation:Pattern=`^([a-z0-9][-a-z0-9.]*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$`
	Key string `json:"key"`
	// operator is In, NotIn, Exists or DoesNotExist.
	// +kubebuilder:validation:Enum=In;NotIn;Exists;DoesNotExist
	Operator metav1.LabelSelectorOperator `json:"operator"`
	// values are for In and NotIn.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	Values []LabelValue `json:"values,omitempty"`
}

// Standard returns the selector as Kubernetes' own type.
func (s *LabelSelector) Standard() *metav1.LabelSelector {
	if s == nil {
		return nil
	}
	standard := &metav1.LabelSelector{}
	for key, value := range s.MatchLabels {
		metav1.AddLabelToSelector(standard, key, string(value))
	}
	for _, requirement := range s.MatchExpressions {
		converted := metav1.LabelSelectorRequirement{Key: requirement.Key, Operator: requirement.Operator}
		for _, value := range requirement.Values {
			converted.Values = append(converted.Values, string(value))
		}
		standard.MatchExpressions = append(standard.MatchExpressions, converted)
	}
	return standard
}
