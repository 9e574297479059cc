// Package reach connects commands that only read to the hub and its members, with whatever rights the caller has.
package reach
