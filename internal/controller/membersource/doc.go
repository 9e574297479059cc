// Package membersource keeps MemberClusters for the entries of an inventory.
//
// It may write the MemberClusters and Secrets that have its label, and touches no member.
package membersource
