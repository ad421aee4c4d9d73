# The 16 contact slots at one instant: the palm, then three links for each finger from thumb to pinky.
# An inactive slot is all zeros.
bool[16] active
float64[48] object_points  # x y z for each slot, in the object's frame
float64[48] link_points    # in the link's frame
float64[48] normals        # in the object's frame, pointing into it
