// Package fake makes up the texts of Maestro's inputRandom commands and of the
// commonest calls of its faker, from short lists of its own.
package fake

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

// maxLength bounds a text whose length the caller chooses.
const maxLength = 10_000

const (
	letters = "abcdefghijklmnopqrstuvwxyz"
	digits  = "0123456789"
)

var (
	firstName = oneOf("Ada Amir Anna Ben Carla Chen Dana Diego Elif Emma Femi Hana Ivan Jonas Kira Leo Lucia Maya Nina Omar Priya Rosa Sam Sofia Tariq Uma Vera Wei Yuki Zara")
	lastName  = oneOf("Adams Bauer Costa Diaz Evans Fischer Garcia Haddad Ito Jensen Kim Lopez Meyer Novak Okafor Patel Quinn Rossi Silva Tanaka Usman Varga Walsh Young Zhang")
	city      = oneOf("Accra Athens Berlin Bogota Cairo Denver Dublin Hanoi Lagos Lima Lisbon Lyon Madrid Mumbai Nairobi Osaka Oslo Perth Prague Quito Seoul Toronto Turin Vienna")
	country   = oneOf("Argentina Australia Brazil Canada Chile Denmark Egypt France Germany Ghana India Italy Japan Kenya Mexico Morocco Norway Peru Poland Portugal Spain Vietnam")
	color     = oneOf("azure black blue cyan fuchsia gold green grey indigo ivory lavender lime magenta maroon olive orange pink plum purple red silver teal violet white yellow")
	word      = oneOf("alias amet animi aqua culpa dolor dolore elit enim esse fugiat ipsum irure labore lorem magna minim nisi nulla quis sint tempor ullam velit veniam")
)

// A maker is given the numbers of its call, of which the first two count.
type maker func(a, b int) any

// makers are named as Datafaker's provider and method are.
var makers = map[string]maker{
	"name.firstName":   firstName,
	"name.lastName":    lastName,
	"name.fullName":    fullName,
	"name.name":        fullName,
	"name.username":    userName,
	"address.city":     city,
	"address.cityName": city,
	"address.country":  country,
	"address.zipCode":  func(int, int) any { return drawn(digits, 5) },
	"color.name":       color,
	"lorem.word":       word,
	"lorem.sentence":   sentence,

	"internet.username": userName,
	// Mail to example.com reaches nobody.
	"internet.emailAddress":     email,
	"internet.safeEmailAddress": email,
	"internet.password":         func(a, b int) any { return drawn(letters+digits, between(cmp.Or(a, 8), cmp.Or(b, 16)+1)) },
	"internet.uuid":             uuid,

	"text.text":            func(a, b int) any { return drawn(letters, between(cmp.Or(a, 20), b+1)) },
	"number.digits":        func(a, _ int) any { return drawn(digits, a) },
	"number.randomDigit":   func(int, int) any { return between(0, 10) },
	"number.randomNumber":  func(a, _ int) any { return drawn(digits[1:], 1) + drawn(digits, cmp.Or(a, 8)-1) },
	"number.numberBetween": func(a, b int) any { return between(min(a, b), max(a, b)) },
}

// Kinds returns the names that Make knows, such as name.firstName.
func Kinds() []string { return slices.Sorted(maps.Keys(makers)) }

// Make returns a string or an int of the given kind, or nil for an unknown one.
// a and b are the kind's arguments, such as a length, or 0.
func Make(kind string, a, b int) any {
	if m := makers[kind]; m != nil {
		return m(a, b)
	}
	return nil
}

func oneOf(words string) maker {
	return func(int, int) any {
		list := strings.Fields(words)
		return list[rand.IntN(len(list))]
	}
}

// between leaves out high, unless that leaves nothing.
func between(low, high int) int { return low + rand.IntN(max(high-low, 1)) }

func drawn(from string, length int) string {
	text := make([]byte, min(max(length, 0), maxLength))
	for i := range text {
		text[i] = from[rand.IntN(len(from))]
	}
	return string(text)
}

func fullName(int, int) any { return fmt.Sprint(firstName(0, 0), " ", lastName(0, 0)) }

// userName ends in digits, as the lists are too short to keep sign-ups apart.
func userName(int, int) any {
	return strings.ToLower(fmt.Sprint(firstName(0, 0), ".", lastName(0, 0), drawn(digits, 6)))
}

func email(int, int) any { return fmt.Sprint(userName(0, 0), "@example.com") }

func sentence(words, _ int) any {
	var text strings.Builder
	for range min(max(cmp.Or(words, 6), 1), maxLength) {
		fmt.Fprint(&text, " ", word(0, 0))
	}
	return strings.ToUpper(text.String()[1:2]) + text.String()[2:] + "."
}

func uuid(int, int) any {
	const hex = digits + "abcdef"
	return fmt.Sprintf("%s-%s-4%s-%s%s-%s", drawn(hex, 8), drawn(hex, 4), drawn(hex, 3), drawn("89ab", 1), drawn(hex, 3), drawn(hex, 12))
}
