// Package access works out the roles that tenure plan needs. It only reads.
package access
