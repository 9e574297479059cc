// Package keeper keeps the admission policies that a cluster's objects need, and proves that they are in force.
//
// It may list objects and send dry runs. It writes its policies only by assigning them to the schedule.
package keeper
