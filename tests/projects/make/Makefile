# Finds nvcc in both of the usual ways, and asks for machine code alone.
CUDA_PATH ?= /usr/local/cuda
FLAGS = -gencode arch=compute_86,code=sm_86 -DSPLIT

split: main.o libtwice.a
	"$(CUDA_PATH)/bin/nvcc" $(FLAGS) main.o -L. -ltwice -lcuda -o $@

libtwice.a: twice.o
	nvcc -lib $< -o $@

%.o: ../sources/%.cu
	nvcc $(FLAGS) -MD -dc $<
