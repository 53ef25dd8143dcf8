require('./job.cjs')(require('taladb'), 'require')
