// Package dispatch carries Assignments from the leader to the replicas that serve cluster shards, and Reports back.
//
// It may read, write and delete its parcels and programs, which are Secrets in tenure-system. It sends nothing to a
// member.
package dispatch
