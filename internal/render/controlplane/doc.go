// Package controlplane renders the control plane of a VirtualCluster, and makes its keys.
//
// It touches no server or file. Making keys reads the system's randomness, and an upgrade's deadline the clock.
package controlplane
