"""AttenNKF: a contact-aided invariant EKF for quadrupeds, with a network that corrects for foot slip."""
