package profile

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

func percent(value float64) string { return fmt.Sprintf("%.0f%%", value) }

// number keeps three significant digits of a fraction, and all of a whole part.
func number(value float64) string {
	if value >= 100 {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(math.Round(value*1e3)/1e3, 'g', 3, 64)
}

func scaled(value float64, units ...string) string {
	for len(units) > 1 && value >= 999.5 {
		value, units = value/1e3, units[1:]
	}
	return number(value) + " " + units[0]
}

func byteSize(value float64) string     { return scaled(value, "B", "kB", "MB", "GB") }
func microseconds(value float64) string { return scaled(value, "us", "ms", "s") }

func optional(value *float64, format func(float64) string) string {
	if value == nil {
		return "-"
	}
	return format(*value)
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// shorten puts text on one line of at most limit characters.
func shorten(text string, limit int) string {
	runes := []rune(strings.Join(strings.Fields(text), " "))
	if len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return string(runes)
}
