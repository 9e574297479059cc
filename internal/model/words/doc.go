// Package words puts numbers, names and errors into text for people.
//
// It touches nothing: no server, file or clock.
package words
