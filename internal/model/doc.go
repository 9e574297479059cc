// Package model is the plain data that every layer speaks: keys, policy, Assignment and Report.
//
// It touches no server or file, and imports no other part of Tenure.
package model
