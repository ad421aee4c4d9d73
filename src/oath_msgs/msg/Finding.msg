# One line of a reference's quality report.
string fault  # a short fixed name, such as "hand_below_table"
string detail
bool repaired
