// Package controlplane renders the control plane of a VirtualCluster, and makes its keys.
//
// It touches no server or file. Making keys reads the clock and the system's randomness.
package controlplane
