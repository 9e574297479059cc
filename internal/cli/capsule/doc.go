// Package capsule converts Capsule's resources to Tenure's. It is pure.
//
// Each setting is taken out of its spec as it is carried over, and whatever is left is reported. So one that it has never heard of is not lost in silence.
package capsule
