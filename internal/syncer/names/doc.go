// Package names is a virtual cluster's name server.
//
// It reads only the copies on the hub, so it answers with addresses that work, and while the control plane is down.
package names
