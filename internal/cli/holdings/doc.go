// Package holdings lists the objects that owners have, by their marks. It renders nothing, and takes each object's state from its owner's status.
package holdings
