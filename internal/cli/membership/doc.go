// Package membership is what tenure join and tenure leave do.
//
// It may write Tenure's account on a member, and that member's Secret and MemberCluster on the hub.
package membership
