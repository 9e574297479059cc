// Package ui serves the page of tenure ui.
//
// It only reads, with the caller's rights. It watches Tenure's resources on the hub, and lists objects on clusters when asked.
package ui
