// Package operator starts the controller: its elections, its shards of owners and of clusters, and its metrics.
//
// It may write Leases in tenure-system and open the ports that its flags name. All else it leaves to what it starts.
package operator
