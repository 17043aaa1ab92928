"""tf.signal: Fourier transforms."""

from tengra._ops.fourier import fft as fft
from tengra._ops.fourier import fft2d as fft2d
from tengra._ops.fourier import fft3d as fft3d
from tengra._ops.fourier import ifft as ifft
from tengra._ops.fourier import ifft2d as ifft2d
from tengra._ops.fourier import ifft3d as ifft3d
from tengra._ops.fourier import irfft as irfft
from tengra._ops.fourier import irfft2d as irfft2d
from tengra._ops.fourier import irfft3d as irfft3d
from tengra._ops.fourier import rfft as rfft
from tengra._ops.fourier import rfft2d as rfft2d
from tengra._ops.fourier import rfft3d as rfft3d
