// Package plan says what applying some owners would do. It runs the controller's own planners and
// engines, on connections that cannot write.
//
// It may read, and send dry runs. Its transport refuses anything else.
package plan
