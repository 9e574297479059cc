// Package terminal prints for people. Text from a cluster passes through Clean, so it cannot steer a terminal.
//
// It touches only the writer that it is given.
package terminal
