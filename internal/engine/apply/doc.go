// Package apply looks at one object: it gathers the facts, asks Decide, and carries the verb out.
//
// It may read any object. Its Writer is the only code of a running engine that changes one; its Recorder sends only dry
// runs.
package apply
