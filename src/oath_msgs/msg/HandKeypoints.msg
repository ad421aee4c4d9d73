# A person's hand at one instant: the wrist, then four points for each finger from thumb to pinky.
float64[63] points  # x y z of each, metres
