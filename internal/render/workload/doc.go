// Package workload translates a virtual cluster's objects into their copies on the hub. It is pure.
//
// A copy is built from the fields that are known to be safe, so a field that Kubernetes adds stays inside until it is added here.
// Every name, label and selector is translated, so that none can stand for an object of the hub.
package workload
