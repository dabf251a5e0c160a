void clipped(long at);

long meter(const long *in, long *out, long n, long gain, long bias, long top) {
  long sum = 0, peak = 0;
  for (long i = 0; i < n; i++) {
    long v = in[i] * gain + bias;
    if (v > top) {
      v = top;
      clipped(i);
    }
    if (v > peak) peak = v;
    sum += v;
    out[i] = v;
  }
  return sum ^ peak;
}
