"""The part of Keras that tensor tutorials use. A whole training step is one compiled program."""

from tengra.keras import activations as activations
from tengra.keras import backend as backend
from tengra.keras import callbacks as callbacks
from tengra.keras import datasets as datasets
from tengra.keras import initializers as initializers
from tengra.keras import layers as layers
from tengra.keras import losses as losses
from tengra.keras import metrics as metrics
from tengra.keras import models as models
from tengra.keras import optimizers as optimizers
from tengra.keras import regularizers as regularizers
from tengra.keras import utils as utils
from tengra.keras._symbolic import Input as Input
from tengra.keras._symbolic import KerasTensor as KerasTensor
from tengra.keras.layers import Layer as Layer
from tengra.keras.losses import Loss as Loss
from tengra.keras.metrics import Metric as Metric
from tengra.keras.models import Model as Model
from tengra.keras.models import Sequential as Sequential
