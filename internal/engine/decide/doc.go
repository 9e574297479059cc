// Package decide says what to do about one object. Whatever can stop or cause a write is one of its inputs, and nothing
// after it changes the verb.
//
// It touches nothing: no server, file or clock.
package decide
