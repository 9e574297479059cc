package model

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/tenure/tenure/api/v1alpha1"
)

// Tenancy is part of the program of what one cluster's tenants share.
type Tenancy struct {
	// Tenants are in order of name, and have what their classes give.
	Tenants []*v1alpha1.Tenant
	// With returns the renderer for a cluster that has these defaults.
	With func(Defaults) Renderer
}

// Defaults are the classes that a server gives a claim and a pod that name none.
type Defaults struct{ StorageClass, PriorityClass string }

// Findings are what a cluster shows of one tenant, besides its objects.
type Findings struct {
	// Quota is the digest of the one that Used and WaitingFor are of.
	Quota string              `json:"quota,omitempty"`
	Used  corev1.ResourceList `json:"used,omitempty"`
	// WaitingFor names a share that is not in force.
	WaitingFor string `json:"waitingFor,omitempty"`
	// IsScanned is false until Violations are known.
	IsScanned  bool                 `json:"isScanned,omitempty"`
	Violations []v1alpha1.Violation `json:"violations,omitempty"`
}
