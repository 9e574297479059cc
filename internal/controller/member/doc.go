// Package member keeps one link and one engine for each member, and releases a member that leaves.
//
// It may read kubeconfigs, write a MemberCluster's finalizer, status and Events, and connect to members.
package member
