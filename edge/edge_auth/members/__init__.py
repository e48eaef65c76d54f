"""Who may come in, with what and when: the member list, and the rules that apply to one member."""
