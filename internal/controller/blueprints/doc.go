// Package blueprints checks each version of a Blueprint, stores it as a revision, and says when it reaches which Topology.
//
// It may write a Blueprint's status, finalizer and revisions, and the CRD and ClusterRoles of its own kind. It deletes no CRD.
package blueprints
