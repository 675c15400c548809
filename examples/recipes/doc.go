// Package recipes has the code of those recipes in docs/recipes.md that are too short for a program of their own.
package recipes
