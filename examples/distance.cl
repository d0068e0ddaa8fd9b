// The distance in kilometres from one place to each of many. Places are latitude and longitude, in degrees.
kernel void distance_to(global const float2 *places, global float *kilometres, float2 home, int count) {
  size_t index = get_global_id(0);
  if (index >= count)
    return;
  float2 from = radians(home), to = radians(places[index]);
  float2 sines = sin((to - from) / 2);
  float chord = sines.x * sines.x + cos(from.x) * cos(to.x) * sines.y * sines.y;
  kilometres[index] = 2 * 6371 * asin(sqrt(chord));
}
