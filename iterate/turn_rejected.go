package iterate

// IsRejected reports whether the last word that a person had on a step's solution, in any step that holds it, was to reject it.
func (s *Seat) IsRejected(iter int) (bool, error) {
	_, history, err := s.run.readHead()
	if err != nil {
		return false, err
	}
	step, err := history.step(iter)
	if err != nil {
		return false, err
	}
	return history.rejectedTwin(step) != nil, nil
}
