package profile

import "fmt"

func percent(value float64) string { return fmt.Sprintf("%.0f%%", value) }

func optional(value *float64, format func(float64) string) string {
	if value == nil {
		return "-"
	}
	return format(*value)
}
